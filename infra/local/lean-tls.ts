import { constants } from 'node:crypto'
import type { Socket } from 'node:net'
import { DEFAULT_CIPHERS, type Server, type TlsOptions } from 'node:tls'
import { SECOND } from '../../shared/runtime/clock.ts'

const HELLO_TIMEOUT_MS = 30 * SECOND

/**
 * Node keeps a TLS connection's first read buffer for as long as the connection lasts. That is 64 KB if TLS reads the
 * socket itself, and the size of the client's hello if it is handed that. So TLS starts only once the hello is there.
 * Returns the function that closes the connections which have sent nothing yet.
 */
export function startTlsAfterHello(server: Server): () => void {
  const starters = server.listeners('connection')
  // A socket's own timeout would stay with it for good, even once it is cleared.
  const silent = new Map<Socket, NodeJS.Timeout>()

  function forget(socket: Socket): void {
    clearTimeout(silent.get(socket))
    silent.delete(socket)
  }

  function drop(this: Socket): void {
    forget(this)
    this.destroy()
  }

  function start(this: Socket): void {
    if (this.readableLength === 0) return void drop.call(this)
    forget(this)
    this.off('error', drop)
    for (const starter of starters) starter.call(server, this)
  }

  server.removeAllListeners('connection').on('connection', (socket: Socket) => {
    silent.set(socket, setTimeout(drop.bind(socket), HELLO_TIMEOUT_MS))
    socket.on('error', drop).once('readable', start)
  })
  return () => {
    for (const socket of silent.keys()) drop.call(socket)
  }
}

export const LEAN_TLS: TlsOptions = {
  // Node's own choice. Given as a list, it is copied for each connection, and each copy pins an 8 KB pool of buffers.
  ALPNCallback: ({ protocols }) => protocols.find((protocol) => protocol === 'http/1.1'),
  // No client shows a certificate, so the public roots need not be parsed.
  ca: [],
  // The suite that Go's servers prefer too. Its hash makes a handshake cheaper.
  ciphers: `TLS_AES_128_GCM_SHA256:${DEFAULT_CIPHERS}`,
  // No agent resumes a session, and sealing its tickets is a tenth of a handshake.
  secureOptions: constants.SSL_OP_NO_TICKET,
}
