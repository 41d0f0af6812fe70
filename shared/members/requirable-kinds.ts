export const CLONE_SET = 'apps.kruise.io/v1alpha1/CloneSet'

/**
 * The kinds that members are asked about, and so the only ones that a policy may require.
 * They stand here, not in their dialects, since the functions that serve members load no dialect.
 */
export const REQUIRABLE_KINDS = [CLONE_SET]
