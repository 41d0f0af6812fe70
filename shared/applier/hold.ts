import { digest } from '../runtime/digest.ts'
import type { Work } from '../wire/works.ts'
import type { InventoryVersion } from './applier.ts'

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

function holdId(epoch: string, inventories: InventoryVersion[]): string {
  const versions = inventories.map((each) => JSON.stringify([each.work, each.epoch, each.placementUid, each.number]))
  return digest([epoch, ...versions.sort()].join('\n'))
}

export function holdOf(epoch: string, works: Work[], inventories: InventoryVersion[]): Hold | undefined {
  const message = reasonToHold(epoch, works, inventories)
  return message === undefined ? undefined : { id: holdId(epoch, inventories), epoch, message }
}

/** A work that has changed since the member took it must wait until the applier knows what every other wants. */
export const mayPrune = ({ placementUid, number, state }: Work, held: InventoryVersion | undefined): boolean =>
  held !== undefined && (state !== 'present' || held.placementUid !== placementUid || held.number !== number)
