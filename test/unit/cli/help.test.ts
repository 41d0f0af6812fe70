import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { hublessProgram } from '../../../clients/cli/program.ts'
import packageJson from '../../../package.json' with { type: 'json' }
import { allOf, commandIn } from '../../support/command-line.ts'
import { cliPath, hublessCli } from '../../support/hub-process.ts'

test('the help of every command has an example, which that command accepts', () => {
  for (const command of allOf(hublessProgram()).filter((each) => each.parent && each.name() !== 'complete')) {
    let help = ''
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
    const examples = help.split('Examples:')[1].match(/hubless .*/g) ?? []
    expect(examples.map(commandIn), command.name()).toContain(command.commands[0]?.name() ?? command.name())
  }
})

test('--version is that of the package, and bash completes commands, flags and choices', async () => {
  expect(await hublessCli('')(['--version'])).toBe(`${packageJson.version}\n`)
  const offered = (...words: string[]) => {
    const script = `hubless() { "$NODE" "$CLI" "$@"; }
      _get_comp_words_by_ref() { words=("\${COMP_WORDS[@]}") cword=$COMP_CWORD cur=\${words[cword]} prev=\${words[cword-1]}; }
      source <(hubless completion bash)
      compopt() { builtin compopt "$@" hubless; }
      COMP_WORDS=(hubless "$@") COMP_CWORD=$#
      $(complete -p hubless | grep -o '__[a-z_]*')
      echo "\${COMPREPLY[@]:-$(complete -p hubless | grep -o -e '-o default')}"`
    const env = { NODE: process.execPath, CLI: cliPath(), PATH: process.env.PATH }
    return execFileSync('bash', ['-c', script, 'bash', ...words], { env, encoding: 'utf8', stdio: 'pipe' }).trim()
  }
  expect([offered('rollo'), offered('rollout', 'un'), offered('leave', '--un'), offered('status', '-o', 'j')]).toEqual([
    'rollout',
    'undo',
    '--uninstall',
    'json',
  ])
  // That option has readline offer file names.
  expect([offered('apply', '-f', ''), offered('restore', 'mon'), offered('status', '-o', 'x')]).toEqual([
    '-o default',
    '-o default',
    '',
  ])
})
