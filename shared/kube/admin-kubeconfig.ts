import { stringify } from 'yaml'

const NAME = 'hubless'

type Access = { server: string; serverName?: string; token: string; caPem?: string }

export const adminKubeconfig = ({ server, serverName, token, caPem }: Access): string =>
  stringify(
    {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        {
          name: NAME,
          cluster: {
            server,
            'tls-server-name': serverName,
            'certificate-authority-data': caPem && Buffer.from(caPem).toString('base64'),
          },
        },
      ],
      users: [{ name: `${NAME}-admin`, user: { token } }],
      contexts: [{ name: NAME, context: { cluster: NAME, user: `${NAME}-admin` } }],
      'current-context': NAME,
    },
    { lineWidth: 0 },
  )
