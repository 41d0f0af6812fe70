export const FLEET = { group: 'fleet.azure.com', version: 'v1alpha1' }
export const FLEET_API_VERSION = `${FLEET.group}/${FLEET.version}`
