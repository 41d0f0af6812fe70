import * as z from 'zod'
import { valueAt, withValueAt } from '../kube/dotted-path.ts'
import { parseOrRefuse } from '../kube/errors.ts'
import { labelSelector } from '../kube/label-selector.ts'
import { isRecord, joinApiVersion, type KubeObject } from '../kube/object.ts'
import { formatLabelSelector } from '../kube/query-selectors.ts'
import { admitAndSave } from './admit.ts'
import { identify } from './decode.ts'
import type { Kind, ScalePaths } from './kind.ts'
import { display, presentAs } from './present.ts'
import { checkPreconditions, requireStored } from './refusals.ts'
import { type Patch, patched, patchObject } from './write.ts'
import type { Writer } from './writer.ts'

export const SCALE = { group: 'autoscaling', version: 'v1', kind: 'Scale' }

// Go leaves a zero out.
const wanted = z.object({ spec: z.strictObject({ replicas: z.int32().min(0).default(0) }).prefault({}) })

function selectorText(selector: unknown): unknown {
  if (!isRecord(selector)) return selector
  const parsed = labelSelector.safeParse(selector).data ?? labelSelector.safeParse({ matchLabels: selector }).data
  return parsed && formatLabelSelector(parsed)
}

export function scaleOf(paths: ScalePaths, shown: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = shown.metadata
  return {
    apiVersion: joinApiVersion(SCALE),
    kind: SCALE.kind,
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: valueAt(shown, paths.specReplicas) ?? 0 },
    status: {
      replicas: valueAt(shown, paths.statusReplicas) ?? 0,
      selector: paths.selector && selectorText(valueAt(shown, paths.selector)),
    },
  }
}

/** Writes through `/scale`. The count is stored even if it equals the display default, since it was asked for. */
export function scaleObject(
  writer: Writer,
  kind: Kind,
  paths: ScalePaths,
  at: { namespace: string; name: string },
  change: Patch | { type: 'replace'; body: unknown },
): KubeObject {
  const stored = requireStored(writer.draft, kind, at.namespace, at.name)
  const body =
    change.type === 'replace' || change.type === 'apply'
      ? change.body
      : patched(scaleOf(paths, display(kind, stored)), change, undefined)
  const scale = identify({ ...SCALE, namespaced: kind.namespaced }, body, at)
  checkPreconditions(kind, stored, scale.metadata)
  const { replicas } = parseOrRefuse(wanted, scale, { ...SCALE, name: at.name }).spec

  if (change.type === 'apply') {
    const intent = valueAt(scale, 'spec.replicas') === undefined ? {} : withValueAt({}, paths.specReplicas, replicas)
    return patchObject(writer, kind, at.namespace, at.name, { ...change, body: intent }, { subresource: 'scale' })
  }
  const proposed = withValueAt(presentAs(kind, stored), paths.specReplicas, replicas)
  return admitAndSave(writer, { kind, stored, proposed, subresource: 'scale' })
}
