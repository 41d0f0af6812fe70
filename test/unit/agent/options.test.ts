import { expect, test } from 'vitest'
import { collectLabel, parseHeartbeat, parseSeconds } from '../../../clients/agent/options.ts'

test('reads durations as seconds', () => {
  expect(['30s', '1h30m', '1.5m', '7d', '2000ms'].map(parseSeconds)).toEqual([30, 5400, 90, 604_800, 2])
})

test.each(['', '60', '0s', '-5s', '500ms', '5s later', '1x'])('refuses the duration "%s"', (text) => {
  expect(() => parseSeconds(text)).toThrow('with a unit')
})

test('refuses a heartbeat that the hub would', () => {
  expect(() => parseHeartbeat('11m')).toThrow('at most 600s')
})

test('collects labels', () => {
  expect(collectLabel('example.com/tier=', collectLabel('env=prod'))).toEqual({ env: 'prod', 'example.com/tier': '' })
})

test.each([
  ['env', 'key=value'],
  ['=prod', 'The key'],
  ['__proto__=x', 'The key'],
  ['env=a=b', 'The value'],
])('refuses the label "%s"', (text, error) => {
  expect(() => collectLabel(text)).toThrow(error)
})
