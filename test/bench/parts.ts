import { CONSOLE_VISIT } from './console.ts'
import { monthlyCost } from './cost.ts'
import { benchFleet, type FleetFigures, targetsOfVisits, type Visit } from './fleet.ts'
import { benchBundleLoad, benchHeartbeats } from './heartbeats.ts'
import { median } from './hub-under-test.ts'
import { benchAgentMemory, benchOneEditOfMany } from './large-placement.ts'
import { benchManyPlacements, type PlacementsFigures } from './many-placements.ts'
import { benchScheduler } from './scheduler.ts'
import { peakOf, SOAK_MEASURES, type SoakFigures, soak } from './soak.ts'
import { count, figure, type Part, part, type Target } from './targets.ts'

/** Measured on the fleet that the last part has joined. Make each with `visit`. */
const ON_THE_FLEET: Record<string, Visit> = { console: CONSOLE_VISIT }

const AT_1000: Target<FleetFigures>[] = [
  ['the idle hub: MB', 'at most', 120, ({ idleMb }) => idleMb],
  [
    'one placement to 1,000 members, until Applied: s',
    'at most',
    5,
    ({ fleets }) => fleets[0].ms / 1000,
    ({ fleets }) => `${count(fleets[0].operations)} store and queue operations`,
  ],
]

export const PARTS: Record<string, Part> = {
  scheduler: part({
    limitMinutes: 2,
    run: async () => ({ cases: benchScheduler() }),
    targets: [
      [
        'PickN 100 of 10,000: ms',
        'at most',
        50,
        ({ cases }) => cases.find(({ name, members }) => name.startsWith('PickN 100') && members === 10_000)?.medianMs,
      ],
    ],
  }),

  bundle: part({
    limitMinutes: 2,
    run: async () => benchBundleLoad(),
    targets: [
      [
        'heartbeat bundle load ÷ empty Node start',
        'at most',
        5,
        ({ loadMs, emptyMs }) => loadMs / emptyMs,
        ({ loadMs, emptyMs }) => `${count(loadMs)} ms against ${count(emptyMs)}`,
      ],
    ],
  }),

  heartbeats: part({
    limitMinutes: 4,
    run: () => benchHeartbeats().then((beats) => ({ ...beats, cost: monthlyCost(beats) })),
    targets: [
      ['unchanged heartbeat: write units', 'at most', 1, ({ perBeat }) => perBeat.writes],
      ['unchanged heartbeat: read units', 'at most', 0, ({ perBeat }) => perBeat.reads],
      ['unchanged heartbeat: messages', 'at most', 0, ({ perBeat }) => perBeat.messages],
      [
        'heartbeats a second ÷ a bare route',
        'at least',
        1 / 3,
        (rates) => rates.hubPerSecond / rates.barePerSecond,
        (rates) => `${count(rates.hubPerSecond)} against ${count(rates.barePerSecond)}`,
      ],
      ['$ a month: idle member with the doorbell', 'at most', 0.11, ({ cost }) => cost.withDoorbell],
      ['$ a month: idle member without', 'at most', 0.05, ({ cost }) => cost.withoutDoorbell],
      ['$ a month: empty hub', 'at most', 2, ({ cost }) => cost.emptyHub],
    ],
  }),

  large: part({
    limitMinutes: 4,
    // Side by side, since neither is a timing.
    async run() {
      const [edit, agent] = await Promise.all([benchOneEditOfMany(), benchAgentMemory()])
      return { edit, agent }
    },
    targets: [
      [
        'one edit of 5,000: objects sent to each member',
        'at most',
        1,
        ({ edit }) => edit.manifests,
        ({ edit }) => `${count(edit.bytes)} bytes`,
      ],
      ['one edit of 5,000: objects applied on each', 'at most', 1, ({ edit }) => edit.applies],
      ['agent with 1,000 objects: peak MB', 'at most', 80, ({ agent }) => agent.peakMb],
    ],
  }),

  placements: part<PlacementsFigures>({
    limitMinutes: 8,
    run: benchManyPlacements,
    targets: [
      [
        'one edit among 1,000 placements ÷ on an empty hub',
        'at most',
        2,
        (edit) => edit.crowdedMs / edit.emptyMs,
        (edit) => `${count(edit.crowdedMs)} ms against ${count(edit.emptyMs)}`,
      ],
      [
        'restart until an edit has propagated: s',
        'at most',
        3,
        ({ restarts }) => median(restarts.map(({ restartMs }) => restartMs)) / 1000,
        ({ restarts }) => restarts.map(({ restartMs }) => figure(restartMs / 1000)).join(', '),
      ],
      [
        'restart: works written beyond the edit',
        'at most',
        0,
        ({ restarts, targets }) => Math.max(...restarts.map(({ worksAnnounced }) => worksAnnounced)) - targets,
      ],
    ],
  }),

  'fleet-1000': part<FleetFigures>({
    limitMinutes: 6,
    run: (note) => benchFleet([1000], ON_THE_FLEET, note),
    targets: [...AT_1000, ...targetsOfVisits(ON_THE_FLEET)],
  }),

  fleet: part<FleetFigures>({
    limitMinutes: 15,
    run: (note) => benchFleet([1000, 10_000], ON_THE_FLEET, note),
    targets: [
      ...AT_1000,
      [
        'the same to 10,000 ÷ to 1,000: time',
        'at most',
        12,
        ({ fleets }) => fleets[1].ms / fleets[0].ms,
        ({ fleets }) => `${figure(fleets[1].ms / 1000)} s`,
      ],
      [
        'the same to 10,000 ÷ to 1,000: operations',
        'at most',
        12,
        ({ fleets }) => fleets[1].operations / fleets[0].operations,
        ({ fleets }) => count(fleets[1].operations),
      ],
      [
        'the hub with 10,000 members, at its peak: MB',
        'at most',
        600,
        ({ fleets }) => fleets[1].peakMb,
        ({ fleets }) => `${count(fleets[0].peakMb)} with 1,000`,
      ],
      ...targetsOfVisits(ON_THE_FLEET),
    ],
  }),

  soak: part<SoakFigures>({
    limitMinutes: 30,
    run: soak,
    targets: (['memoryMb', 'storeMb', 'filesMb'] as const).map((measure) => [
      `${SOAK_MEASURES[measure]}: the last third's peak ÷ the middle third's`,
      'at most',
      1.1,
      ({ rounds }) => peakOf(rounds, measure, 2) / peakOf(rounds, measure, 1),
      ({ rounds }) => `${figure(peakOf(rounds, measure, 2))} MB`,
    ]),
  }),
}

/** `fleet` begins with `fleet-1000`, and the soak takes as long as all the rest. */
export const WHOLE_RUN = Object.keys(PARTS).filter((name) => name !== 'fleet-1000' && name !== 'soak')
