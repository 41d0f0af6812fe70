import { ShellCompDirective } from '@bomb.sh/tab'
import addTab from '@bomb.sh/tab/commander'
import type { Command } from 'commander'

const { ShellCompDirectiveDefault: FILES, ShellCompDirectiveNoFileComp: NO_FILES } = ShellCompDirective

/** By itself the library never lets a shell offer file names. Here it does wherever there is nothing else to offer. */
export function addCompletion(program: Command): void {
  const tab = addTab(program, { completionCommandName: 'completion' })
  Object.defineProperty(tab, 'directive', {
    get: () => (tab.completions.length ? NO_FILES : FILES),
    set: () => undefined,
    configurable: true,
  })
  program.commands
    .find((command) => command.name() === 'completion')
    ?.hook('postAction', ({ args: [shell] }) => {
      if (shell === 'bash') process.stdout.write(`compopt -o default ${program.name()}\n`)
    })
}
