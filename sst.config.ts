/// <reference path="./.sst/platform/config.d.ts" />

// SST allows no static import in this file. docs/aws.md says how to deploy.
export default $config({
  async app({ stage }) {
    const { SST_VERSION } = await import('./infra/aws/stack/version.ts')
    const isProduction = stage === 'production'
    return {
      name: 'hubless',
      version: SST_VERSION,
      home: 'aws',
      removal: isProduction ? 'retain' : 'remove',
      protect: isProduction,
    }
  },
  run: async () => (await import('./infra/aws/stack/hub.ts')).createHub(),
})
