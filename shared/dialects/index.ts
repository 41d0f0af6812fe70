import type { Dialect } from '../placements/dialect.ts'
import { fleet } from './fleet/index.ts'

export const DIALECTS: readonly Dialect[] = [fleet]
