// Change each folder in a git worktree of its own. args: {"change": "Replace var with const", "folders": ["api", "web"]}
const { change, folders } = args

return pipeline(folders, async (folder) => {
  const summary = await agent(
    `Make this change in ${folder}, and nowhere else: ${change}\nThen say what you changed.`,
    {
      label: folder,
      isolation: 'worktree',
    },
  )
  return summary === null ? { folder, failed: true } : { folder, summary }
})
