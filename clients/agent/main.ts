import { messageOf } from '../../shared/runtime/logger.ts'
import { agentCommand } from './command.ts'

try {
  await agentCommand().name('hubless-agent').parseAsync()
} catch (error) {
  console.error(JSON.stringify({ level: 'fatal', time: new Date().toISOString(), msg: messageOf(error) }))
  process.exitCode = 1
}
