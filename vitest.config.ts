import { defineConfig } from 'vitest/config'

// No test may reach AWS or the instance metadata address.
const env = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_REGION: 'us-east-1',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
}

const unit = { env, testTimeout: 60_000, hookTimeout: 60_000 }
const globalSetup = 'test/support/build-once.ts'
/** Files that call `vi.mock`, which has no effect on modules that another file has loaded. */
const mocking = ['test/unit/infra/sqlite-store.test.ts']

export default defineConfig({
  test: {
    projects: [
      // Loading the hub anew for each file would take a third of the run.
      {
        test: {
          ...unit,
          name: 'unit',
          include: ['test/{unit,contract}/**/*.test.ts'],
          exclude: mocking,
          isolate: false,
        },
      },
      { test: { ...unit, name: 'mocking', include: mocking } },
      {
        test: {
          name: 'heavy',
          env,
          include: ['test/heavy/*.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 300_000,
          globalSetup,
        },
      },
      {
        test: {
          name: 'e2e',
          // Kubernetes' programs start faster when they collect garbage less often.
          env: { ...env, GOGC: '400' },
          include: ['test/e2e/**/*.test.ts'],
          testTimeout: 180_000,
          hookTimeout: 300_000,
          globalSetup,
        },
      },
    ],
  },
})
