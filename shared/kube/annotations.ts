export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'
export const MAX_ANNOTATION_BYTES = 256 * 1024
