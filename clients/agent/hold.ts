import type { InventoryVersion } from '../../shared/applier/applier.ts'
import { digest } from '../../shared/runtime/digest.ts'
import type { Work } from '../../shared/wire/works.ts'

/** The hub knows less than the member does, so obeying it could undo or delete what is running. */
export type Hold = { id: string; epoch: string; message: string }

export function reasonToHold(epoch: string, works: Work[], inventories: InventoryVersion[]): string | undefined {
  if (inventories.some((inventory) => inventory.epoch !== epoch)) {
    return 'the hub is new or was restored: the member keeps what it has until an admin accepts'
  }
  const held = new Map(inventories.map((inventory) => [inventory.work, inventory]))
  const behind = works.find(({ name, placementUid, number }) => {
    const inventory = held.get(name)
    return inventory?.placementUid === placementUid && number < inventory.number
  })
  return behind && `the hub is behind the member, which keeps what it has until an admin accepts: ${behind.name}`
}

export function holdId(epoch: string, inventories: InventoryVersion[]): string {
  const versions = inventories.map((each) => JSON.stringify([each.work, each.epoch, each.placementUid, each.number]))
  return digest([epoch, ...versions.sort()].join('\n'))
}
