import { stringify } from 'yaml'

const NAME = 'hubless'

export const adminKubeconfig = ({ server, token, caPem }: { server: string; token: string; caPem?: string }): string =>
  stringify(
    {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        {
          name: NAME,
          cluster: { server, 'certificate-authority-data': caPem && Buffer.from(caPem).toString('base64') },
        },
      ],
      users: [{ name: `${NAME}-admin`, user: { token } }],
      contexts: [{ name: NAME, context: { cluster: NAME, user: `${NAME}-admin` } }],
      'current-context': NAME,
    },
    { lineWidth: 0 },
  )
