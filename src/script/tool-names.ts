/** Claude Code's tools, in lower case, and ours that do the same. */
const COUNTERPARTS = new Map(
  Object.entries({
    read: 'read',
    glob: 'list',
    ls: 'list',
    grep: 'search',
    write: 'write',
    edit: 'edit',
    multiedit: 'edit',
    bash: 'shell',
    task: 'subagent',
    agent: 'subagent',
    workflow: 'workflow',
    taskoutput: 'job_output',
    taskstop: 'job_kill',
    sendmessage: 'send_message',
  }),
)

const WITHOUT_COUNTERPART = new Set(
  `AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree
  KillBash KillShell ListMcpResourcesTool LSP MCPSearch Monitor NotebookEdit NotebookRead PowerShell PushNotification
  ReadMcpResourceTool RemoteTrigger ScheduleWakeup Skill SlashCommand StructuredOutput TaskCreate TaskGet TaskList
  TaskUpdate TeamCreate TeamDelete TodoRead TodoWrite ToolSearch WebFetch WebSearch`
    .toLowerCase()
    .split(/\s+/),
)

/**
 * Maps Claude Code's tool names to ours, and leaves out those that have no counterpart. Other names pass unchanged.
 * A rule such as `Bash(git:*)` covers part of a tool, which we cannot express: it allows none of it, and denies all.
 */
export function mapToolNames(names: readonly string[], use: 'allow' | 'deny' = 'allow'): string[] {
  const mapped = names.flatMap((name) => {
    const [, tool = '', rule = '*'] = /^(\w+)(?:\((.*)\))?$/s.exec(name.trim()) ?? []
    const ours = COUNTERPARTS.get(tool.toLowerCase())
    if (!ours) return WITHOUT_COUNTERPART.has(tool.toLowerCase()) ? [] : [name]
    if (use === 'allow') return rule === '*' ? [ours] : []
    return ours === 'subagent' ? [ours, 'subagent_fork'] : [ours]
  })
  return [...new Set(mapped)]
}
