# The least that answers over JSON-RPC: a DeepSeek model, an agent loop and bash, with no sandbox or approvals.
- id: models
  name: '@deepseek-ai/dsh-llm'
- id: deepseek
  name: '@deepseek-ai/dsh-llm-deepseek'
- id: sessions
  name: '@deepseek-ai/dsh-session'
- id: system-prompt
  name: '@deepseek-ai/dsh-system-prompt'
  config:
    persona: Do the task that you are given.
- id: agents
  name: '@deepseek-ai/dsh-agent'
- id: agent-loop
  name: '@deepseek-ai/dsh-agent-loop'
  config:
    agents: []
- id: tools
  name: '@deepseek-ai/dsh-tools'
- id: processes
  name: '@deepseek-ai/dsh-subprocess-local'
- id: shell-environment
  name: '@deepseek-ai/dsh-shell-env'
- id: bash
  name: '@deepseek-ai/dsh-bash-local'
- id: bash-tool
  name: '@deepseek-ai/dsh-tool-bash'
  config:
    enableRunInBackground: false
- id: json-rpc
  name: '@deepseek-ai/dsh-sdk-jsonrpc-server'
