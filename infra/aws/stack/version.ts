/** The release of SST that the stack is checked against. */
export const SST_VERSION = '4.17.2'
