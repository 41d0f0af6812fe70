import { joinApiVersion } from '../kube/object.ts'
import { builtinResources, builtinSchema } from '../kube/schema/builtin.ts'
import { ANYTHING } from '../kube/schema/schema.ts'
import { BUILTIN_COLUMNS } from './builtin-columns.ts'
import { type Kind, NAMESPACES, resourceName, type Verb } from './kind.ts'

const paths = (...labels: string[]): Record<string, string> => Object.fromEntries(labels.map((label) => [label, label]))

const referenceFields = (field: string): Record<string, string> =>
  paths(
    ...['apiVersion', 'kind', 'namespace', 'name', 'uid', 'resourceVersion', 'fieldPath'].map(
      (part) => `${field}.${part}`,
    ),
  )

const SELECTABLE_FIELDS: Record<string, Record<string, string>> = {
  events: {
    ...referenceFields('involvedObject'),
    ...paths('reason', 'type', 'reportingComponent'),
    source: 'source.component',
  },
  'events.events.k8s.io': { ...referenceFields('regarding'), ...paths('reason', 'type', 'reportingController') },
  namespaces: paths('status.phase'),
  pods: paths(
    'spec.nodeName',
    'spec.restartPolicy',
    'spec.schedulerName',
    'spec.serviceAccountName',
    'status.phase',
    'status.podIP',
  ),
  secrets: paths('type'),
  services: paths('spec.type', 'spec.clusterIP'),
  'resourceslices.resource.k8s.io': paths('spec.nodeName', 'spec.driver'),
  'certificatesigningrequests.certificates.k8s.io': paths('spec.signerName'),
}

const NAMESPACE_VERBS: Verb[] = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch']
const SCALE = { specReplicas: 'spec.replicas', statusReplicas: 'status.replicas', selector: 'spec.selector' }

export const builtinKinds: Kind[] = builtinResources.map(({ hasScale, ...resource }) => {
  const collection = resourceName(resource)
  return {
    ...resource,
    collection,
    builtIn: true,
    verbs: collection === NAMESPACES ? NAMESPACE_VERBS : undefined,
    columns: BUILTIN_COLUMNS[collection],
    selectableFields: SELECTABLE_FIELDS[collection],
    scale: hasScale ? SCALE : undefined,
    schema: () => builtinSchema(joinApiVersion(resource), resource.kind) ?? ANYTHING,
  }
})
