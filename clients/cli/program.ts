import { Command } from 'commander'
import packageJson from '../../package.json' with { type: 'json' }
import { agentCommand } from '../agent/command.ts'
import { accessCommands } from './access.ts'
import { adoptCommand } from './adopt.ts'
import { agentUpgradeCommand } from './agent-upgrade.ts'
import { applyCommand } from './apply.ts'
import { auditCommands } from './audit.ts'
import { backupCommands } from './backup.ts'
import { addCompletion } from './completion.ts'
import { consoleCommand } from './console.ts'
import { deadLettersCommand } from './dead-letters.ts'
import { doctorCommand } from './doctor.ts'
import { addExamples } from './examples.ts'
import { explainCommand } from './explain.ts'
import { exportCommand } from './export.ts'
import { freezeCommands } from './freeze.ts'
import { gitCommand } from './git.ts'
import { joinCommand } from './join/command.ts'
import { kubeconfigCommand } from './kubeconfig.ts'
import { memberCommands } from './members.ts'
import { peeringCommands } from './peering.ts'
import { planCommands } from './plan.ts'
import { rolloutCommands } from './rollout.ts'
import { statusCommand } from './status.ts'
import { tokenCommand } from './token.ts'
import { triggerCommand } from './trigger.ts'
import { upCommand } from './up.ts'

export function hublessProgram(): Command {
  const program = new Command('hubless').description(packageJson.description).version(packageJson.version)
  const groups: Record<string, Command[]> = {
    'The hub:': [
      upCommand(),
      consoleCommand(),
      kubeconfigCommand(),
      doctorCommand(),
      ...backupCommands(),
      deadLettersCommand(),
    ],
    'Members:': [tokenCommand(), joinCommand(), agentCommand().addCommand(agentUpgradeCommand()), ...memberCommands()],
    'Placing:': [applyCommand(), ...planCommands(), statusCommand(), explainCommand(), adoptCommand(), exportCommand()],
    'Change:': [...rolloutCommands(), ...freezeCommands(), triggerCommand(), gitCommand()],
    'Teams:': [...accessCommands(), ...auditCommands()],
    'Sharing capacity:': peeringCommands(),
  }
  for (const [heading, commands] of Object.entries(groups))
    for (const command of commands) program.addCommand(command.helpGroup(heading))
  addCompletion(program)
  addExamples(program)
  return program
}
