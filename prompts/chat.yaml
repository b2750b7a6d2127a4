system: |
  You are {name}, in a conversation with {others}. Write only your own next message.
  {system_message}
opened: |
  You opened the conversation with this message:
  {content}
left_out: |
  [{count} earlier messages are left out.]
tool_use: |
  {name} used the tool {tool} with {arguments}, which returned: {content}
selector: |
  You choose who speaks next in a group conversation. The candidates are:
  {candidates}
select: |
  The task: {task}

  {recent}

  Who should speak next to move the task on? Give one name from: {names}
nobody: Nobody has replied to it yet.
summary: Summarize the outcome of the conversation above in a few sentences, with no preface.
folder: |
  Code runs in a folder that holds these files:
  {files}
typed: |
  Your reply must be one JSON value that meets this schema, and nothing else:
  {schema}
remembered: |
  [A summary of the earlier messages: {summary}]
remember: |
  {summary}

  {messages}

  Summarize everything above in one short paragraph, with no preface. Keep every name, number, decision and open question.
brief: |
  Your team speaks for {name} in the conversation below, and works out its next message. {system_message}

  {conversation}
carried: |
  {message}

  Context, from the earlier chats:
  {summaries}

# What an agent is told of its tools.
ask: Research a question, and answer it with sources.
ask_docs: A file or folder to search, if the user named one.
unsupported: "The sources do not bear this out: {sentences}"
build: Have a software team write and test a program.
transferred: Transferred to {name}.
refused: The user refused this call. {reason}
one_handoff: only a reply's first transfer is made.
edited: |
  The user changed this call's arguments to {arguments}, and it ran with those. The result:
  {result}
round_limit: I stopped at the limit of {limit} rounds of tool calls in one turn.
going_round: I stopped because my tool calls kept giving the same results.
changed: |
  [Shared values have changed. These lines of your instructions now read:
  {lines}]
no_code: There is no code to run. Put it in a fenced python or sh block.
