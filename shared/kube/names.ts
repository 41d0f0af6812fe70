import * as z from 'zod'

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/
const LABEL_WORD = /^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$/

export const isDnsLabel = (text: string): boolean => text.length <= 63 && DNS_LABEL.test(text)
export const isDnsSubdomain = (text: string): boolean =>
  text.length <= 253 && text.split('.').every((part) => DNS_LABEL.test(part))
export const isLabelValue = (text: string): boolean => text === '' || (text.length <= 63 && LABEL_WORD.test(text))

export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/')
  const name = text.slice(slash + 1)
  return name !== '' && isLabelValue(name) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)))
}

export const dnsLabel = z
  .string()
  .refine(
    isDnsLabel,
    "must be at most 63 lower-case letters, digits or '-', starting and ending with a letter or digit",
  )

export const dnsSubdomain = z
  .string()
  .refine(
    isDnsSubdomain,
    "must be at most 253 lower-case letters, digits, '-' or '.', starting and ending with a letter or digit",
  )

export const qualifiedName = z
  .string()
  .refine(isQualifiedName, "must be at most 63 letters, digits, '-', '_' or '.', with an optional DNS prefix and '/'")

export const labelValue = z
  .string()
  .refine(
    isLabelValue,
    "must be at most 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit",
  )

export const labels = z.record(qualifiedName, labelValue)
