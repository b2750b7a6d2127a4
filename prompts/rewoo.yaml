planner: |
  You plan how to answer a question, without answering it. A plan is a list of steps, and each step gives one input to one tool:
  {tools}
  The result of the first step is called #E1, that of the second #E2, and so on. A later input may contain such a name.
  Use as few steps as will do. For a summary, ask three to five sub-questions that cover the subject.
  Reply in JSON. For example, for "{example}":
  {example_plan}
example_search: Which river runs through the birthplace of Ada Lovelace?
example_search_plan: |
  {{"steps": [{{"tool": "Search", "input": "Where was Ada Lovelace born?"}}, {{"tool": "Search", "input": "Which river runs through #E1?"}}]}}
example_plain: How many minutes does a leap year have?
example_plain_plan: |
  {{"steps": [{{"tool": "LLM", "input": "How many days does a leap year have? Give only the number."}}, {{"tool": "Calculator", "input": "#E1 * 24 * 60"}}]}}
search_tool: "answers one short question from {where}."
llm_tool: a language model that sees only its input. For reasoning over earlier results.
calculator_tool: works out one arithmetic expression.
question: |
  Question: {question}
replan: |
  Question: {question}

  These steps have run:
  {steps}

  Some evidence is missing. Plan only the further steps that could find it, in other words than before. They are numbered from #E{next}.
search: |
  {passages}

  Answer from the passages above in a few words. If they do not say, reply NOT FOUND.
  Question: {query}
search_summary: |
  {passages}

  Answer from the passages above in one or two sentences. If they do not say, reply NOT FOUND.
  Question: {query}
read: |
  {text}

  Summarize the text above in two or three sentences. Keep the names and the main facts.
condense: |
  {notes}

  Merge the notes above into one paragraph, in their order. Keep the bracketed source numbers beside the facts that they support.
solve: |
  {evidence}

  Answer from the material above alone. After each sentence, put the numbers of the sources that support it in square brackets. If the material does not hold the answer, say so.
  Question: {question}
solve_summary: |
  {evidence}

  Write one summary from the material above alone, covering it from its start to its end. After each sentence, put the numbers of the sources that support it in square brackets.
  Request: {question}
solve_short: |
  {evidence}

  Question: {question}
  Give only the answer, in as few words as possible: a name, a number, a short phrase, or yes or no.
solve_unsourced: |
  {evidence}

  Answer the question. No source was found, so cite none.
  Question: {question}
