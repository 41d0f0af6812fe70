import type { Dialect } from '../../placements/dialect.ts'
import { federatedCloneSet, placementSource } from './federated-clone-set.ts'

/** OpenKruise federation: `federation.kruise.io/v1alpha1`. */
export const kruise: Dialect = { kinds: [federatedCloneSet], sources: [placementSource] }
