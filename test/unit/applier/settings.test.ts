import { expect, test } from 'vitest'
import { applyingOf, applyStrategy } from '../../../shared/dialects/kubefleet/apply-strategy.ts'
import { applySettings, withApplySettings } from '../../../shared/placements/apply-settings.ts'

const readyWhen = (text) => applySettings.safeParse({ 'ready-when': text })

test('ready-when takes conditions and paths, as people type them', () => {
  const text = ` Widget.x.io: Synced ;Widget.x.io:Stalled = False\r\nService: .status.ip\r\n\r\nDb.y.io: .status.all[?(@.a=="b")].phase = Up and running;`
  expect(readyWhen(text).data?.['ready-when']).toEqual([
    { group: 'x.io', kind: 'Widget', condition: 'Synced', equals: 'True' },
    { group: 'x.io', kind: 'Widget', condition: 'Stalled', equals: 'False' },
    { group: '', kind: 'Service', path: '.status.ip' },
    { group: 'y.io', kind: 'Db', path: '.status.all[?(@.a=="b")].phase', equals: 'Up and running' },
  ])
})

test.each([
  'Synced',
  'widgets.x.io: Synced',
  'Widget.x.io:',
  'Widget.x.io: Synced=yes',
  'Widget.x.io: status.phase',
  'Widget.x.io: status.phase=Up',
  'Widget.x.io: .status.phase==Up',
  'Widget.x.io: .status[',
  'Widget.x.io: .status.a=.spec[',
])('ready-when refuses %s', (text) => {
  expect(readyWhen(`Ok.x.io: Ready; ${text}`).error?.issues[0]?.message).toMatch(/^rule 2 must be like/)
})

test('a ready-when rule has at most 512 characters', () => {
  const withRuleOf = (length: number) => readyWhen(`Ok.x.io: Ready; ${'Widget.x.io: .'.padEnd(length, 'a')}`)
  expect(withRuleOf(512).success).toBe(true)
  expect(withRuleOf(513).error?.issues[0]?.message).toBe('rule 2 must have at most 512 characters')
})

test('annotations win over a strategy, but never make one that only compares write', () => {
  const under = (strategy, set) => withApplySettings(applyingOf(applyStrategy.parse(strategy)), set)
  const strict = { whenToApply: 'IfNotDrifted', whenToTakeOver: 'IfNoDiff', allowCoOwnership: true }
  expect(under(strict, {})).toEqual({ takeOver: false, rules: { keepDrift: true, takeOverIfSame: true } })
  expect(under(strict, { drift: 'correct', 'take-over': 'always' })).toEqual({ takeOver: true, rules: undefined })
  expect(under({ type: 'ReportDiff' }, { 'report-only': 'false' }).rules).toEqual({ reportOnly: true })
})
