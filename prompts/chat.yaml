system: |
  You are {name}, in a conversation with {others}. Write only your own next message.
  {system_message}
opened: |
  You opened the conversation with this message:
  {content}
left_out: |
  [{count} earlier messages are left out.]
go_on: |
  Please go on.
tool_use: |
  {name} used the tool {tool} with {arguments}, which returned: {content}
selector: |
  You choose who speaks next in a group conversation. The candidates are:
  {candidates}
select: |
  The task: {task}

  {recent}

  Who should speak next to move the task on? Give one name from: {names}
summary: |
  {transcript}

  Summarize the outcome of the conversation above in a few sentences, with no preface.
