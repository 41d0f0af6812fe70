export const DUE_INDEX = 'due'

/** The table's keys and its one index, in the form that SST's `Dynamo` component takes. */
export const tableDefinition = {
  fields: { pk: 'string', sk: 'string', dueShard: 'number', due: 'number' },
  primaryIndex: { hashKey: 'pk', rangeKey: 'sk' },
  globalIndexes: { [DUE_INDEX]: { hashKey: 'dueShard', rangeKey: 'due', projection: 'keys-only' } },
} as const
