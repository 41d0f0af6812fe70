// Where the hub may connect on a user's word. Private ranges are allowed, since that is where clusters live.
import ipaddr from 'ipaddr.js'

/** On Lambda, loopback is the runtime API. */
export type AddressPolicy = { allowLoopback: boolean }

type Address = ipaddr.IPv4 | ipaddr.IPv6

const METADATA = 'a cloud metadata address'
const METADATA_NAMES = /^(metadata(\.google\.internal|\.goog)?|instance-data(\..+\.internal)?)\.?$/
const LOOPBACK = 'a loopback address, which here is the hub itself'

const cidrs = (...ranges: string[]): [Address, number][] => ranges.map((range) => ipaddr.parseCIDR(range))

const REFUSED = {
  [METADATA]: cidrs(
    '169.254.169.254/32',
    'fd00:ec2::/32', // AWS
    'fd20:ce::254/128', // Google
    '168.63.129.16/32', // Azure
    '100.100.100.200/32', // Alibaba
    '192.0.0.192/32', // Oracle
    'fd00:c1::a9fe:a9fe/128', // Oracle
    'fd00:42::42/128', // Scaleway
    'fd00:a9fe:a9fe::1/128', // Akamai
  ),
  'a link-local address': cidrs('169.254.0.0/16', 'fe80::/10'),
  'an unspecified address': cidrs('0.0.0.0/8', '::/128'),
  'a multicast or broadcast address': cidrs('224.0.0.0/4', '255.255.255.255/32', 'ff00::/8'),
  'a Teredo address, which hides another': cidrs('2001::/32'),
  [LOOPBACK]: cidrs('127.0.0.0/8', '::1/128'),
}

/** IPv6 ranges that stand for an IPv4 address, by the byte at which it starts. */
const CARRIERS = {
  12: cidrs('::ffff:0:0/96', '::ffff:0:0:0/96', '::/96', '64:ff9b::/96', '64:ff9b:1::/48'),
  2: cidrs('2002::/16'),
}

function kindOf(address: Address): string | undefined {
  const kind = ipaddr.subnetMatch(address, REFUSED, '')
  const start = Number(ipaddr.subnetMatch(address, CARRIERS, ''))
  if (kind || !start) return kind || undefined
  return kindOf(ipaddr.fromByteArray(address.toByteArray().slice(start, start + 4)))
}

/** What the IP address is, if it is refused. */
export function refusedAddress(address: string, { allowLoopback }: AddressPolicy): string | undefined {
  const kind = ipaddr.isValid(address) ? kindOf(ipaddr.parse(address)) : 'not an IP address'
  return kind === LOOPBACK && allowLoopback ? undefined : kind
}

/** Why the hub will not call this URL, as far as its text shows. A name's addresses are checked on connecting. */
export function refusedUrl(text: string, policy: AddressPolicy): string | undefined {
  // The parser turns every spelling of an IPv4 address into the usual one.
  const url = URL.parse(text)
  if (url?.protocol !== 'https:') return 'must be an https:// URL'
  if (url.username || url.password) return 'must not hold a user name or password'
  const host = url.hostname.replace(/^\[|\]$/g, '')
  if (METADATA_NAMES.test(host)) return `${host} is ${METADATA}`
  const address = /(^|\.)localhost\.?$/.test(host) ? '127.0.0.1' : host
  const kind = ipaddr.isValid(address) && refusedAddress(address, policy)
  return kind ? `${host} is ${kind}` : undefined
}
