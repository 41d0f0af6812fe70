import type { LookupAddress } from 'node:dns'
import { lookup } from 'node:dns/promises'
import { Agent, type AgentOptions, type RequestOptions } from 'node:https'
import type { TcpNetConnectOpts } from 'node:net'
import type { Duplex } from 'node:stream'
import { type ConnectionOptions, connect } from 'node:tls'
import { type AddressPolicy, refusedAddress } from './address-guard.ts'

export type Network = AddressPolicy & {
  /** An IP address resolves to itself. */
  resolve(host: string): Promise<LookupAddress[]>
  /** Opens TLS to one of `addresses`, and asks DNS nothing. */
  connect(addresses: LookupAddress[], options: ConnectionOptions): Duplex
}

export const systemNetwork = (policy: AddressPolicy): Network => ({
  ...policy,
  resolve: (host) => lookup(host, { all: true }),
  connect(addresses, options) {
    // With `autoSelectFamily`, `lookup` is asked for all addresses, and each is tried in turn.
    const pinned: Partial<TcpNetConnectOpts> = {
      autoSelectFamily: true,
      lookup: (_host, _how, done) => done(null, addresses),
    }
    return connect({ ...options, ...pinned })
  },
})

/**
 * Connects only to addresses that it has just checked, so a name cannot change its answer in between.
 * Node's HTTPS client follows no redirect.
 */
export class GuardedAgent extends Agent {
  private closed = false

  constructor(
    private readonly network: Network,
    options: AgentOptions,
  ) {
    super(options)
  }

  override createConnection(options: RequestOptions, done?: (error: Error | null, socket: Duplex) => void): undefined {
    this.open(options).then(
      (socket) => done?.(null, socket),
      (error) => done?.(error, undefined as never),
    )
  }

  /** Ends every request, and takes no more. */
  override destroy(): void {
    this.closed = true
    super.destroy()
  }

  private async open(options: RequestOptions): Promise<Duplex> {
    const host = String(options.host)
    const addresses = await this.network.resolve(host)
    for (const { address } of addresses) {
      const kind = refusedAddress(address, this.network)
      if (kind) throw new Error(`${host === address ? host : `${host} resolves to ${address}, which`} is ${kind}`)
    }
    if (this.closed) throw new Error('the connection was closed')
    return this.network.connect(addresses, options as ConnectionOptions)
  }
}
