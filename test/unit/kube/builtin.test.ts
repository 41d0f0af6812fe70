import { expect, test } from 'vitest'
import { joinApiVersion } from '../../../shared/kube/object.ts'
import { builtinComponents, builtinResources, builtinSchema } from '../../../shared/kube/schema/builtin.ts'

test('lists storable kinds only, each with a schema', () => {
  const kinds = builtinResources.map(({ kind }) => kind)
  expect(kinds).toEqual(expect.arrayContaining(['CustomResourceDefinition', 'APIService', 'Event', 'DeviceClass']))
  for (const kind of ['Binding', 'ComponentStatus', 'TokenReview', 'Scale']) expect(kinds).not.toContain(kind)
  for (const each of builtinResources)
    expect(builtinSchema(joinApiVersion(each), each.kind).properties.metadata).toBeDefined()
  expect(builtinResources).toContainEqual({
    ...{ group: 'apps', version: 'v1', kind: 'Deployment', plural: 'deployments', namespaced: true },
    ...{ shortNames: ['deploy'], categories: ['all'], hasStatus: true, hasScale: true },
  })
})

test.each([
  ['v1', 'constructor'],
  ['__proto__', 'toString'],
  ['apps/v2', 'Deployment'],
])('knows no %s %s', (apiVersion, kind) => {
  expect(builtinSchema(apiVersion, kind)).toBeUndefined()
})

test('published components carry kinds and merge keys, and every reference resolves', () => {
  expect(builtinComponents('apps/v1')).toMatchObject({
    'io.k8s.api.apps.v1.Deployment': {
      'x-kubernetes-group-version-kind': [{ group: 'apps', version: 'v1', kind: 'Deployment' }],
    },
    'io.k8s.api.core.v1.PodSpec': { properties: { containers: { 'x-kubernetes-patch-merge-key': 'name' } } },
  })
  for (const apiVersion of new Set(builtinResources.map(joinApiVersion))) {
    const components = builtinComponents(apiVersion)
    const references = [...JSON.stringify(components).matchAll(/"#\/components\/schemas\/(.*?)"/g)].map(
      ([, name]) => name,
    )
    expect(references).toContain('io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta')
    expect(references.filter((name) => !components[name])).toEqual([])
  }
  expect(builtinComponents('example.com/v1')).toEqual({})
})
