# Forms in which models and people write ReWOO plans. The tools are Search, LLM and Calculator.
# `steps` lists [id, tool, input]. `refuse` means: run nothing, and give this reason (to the planner, or to the user).
- case: the paper's form
  plan: "Plan: Find the river.\n#E1 = Search[river through Ghent]\nPlan: Find its length.\n#E2 = Search[length of #E1]"
  steps: [[E1, Search, river through Ghent], [E2, Search, "length of #E1"]]
- case: same line, prose around it, a fence
  plan: "Sure, here is my plan:\n```\nPlan: Add them. #E1 = Calculator[2 + 3]\n```\nI hope that helps."
  steps: [[E1, Calculator, 2 + 3]]
- case: two steps under one reason, which wraps
  plan: "Plan: Look up both towers,\nthen compare.\n#E1 = Search[Tower A height]\n#E2 = Search[Tower B height]"
  steps: [[E1, Search, Tower A height], [E2, Search, Tower B height]]
- case: markdown, spacing, letter case, quotes and round brackets
  plan: "1. **#E1**  = search[\"oldest tram line\"]\n2. `#E2` = LLM(Which city is named in #E1?)"
  steps: [[E1, Search, oldest tram line], [E2, LLM, "Which city is named in #E1?"]]
- case: brackets inside the input
  plan: "#E1 = LLM[Sort the list [3, 1, 2] and give the middle value]"
  steps: [[E1, LLM, "Sort the list [3, 1, 2] and give the middle value"]]
- case: E10 is not E1 followed by 0
  plan: "#E1 = Calculator[7]\n#E10 = Calculator[5]\n#E11 = Calculator[#E10 + #E1]"
  steps: [[E1, Calculator, "7"], [E10, Calculator, "5"], [E11, Calculator, "#E10 + #E1"]]
  last_output: "12"
- case: a negative value keeps its meaning
  plan: "#E1 = Calculator[1 - 4]\n#E2 = Calculator[#E1 ** 2]"
  steps: [[E1, Calculator, 1 - 4], [E2, Calculator, "#E1 ** 2"]]
  last_output: "9"
- case: cut off
  plan: "#E1 = Search[tallest lighthouse]\n#E2 = Search[builder of #E1"
  refuse: the plan is cut off
- case: unknown tool
  plan: "#E1 = Oracle[tomorrow's weather]"
  refuse: unknown tool, with the list of tools
- case: undefined reference
  plan: "#E1 = Search[mayor of #E4]"
  refuse: E4 is not defined
- case: cycle
  plan: "#E1 = LLM[#E2]\n#E2 = LLM[#E1]"
  refuse: the steps depend on each other
- case: an id used twice
  plan: "#E1 = Search[a]\n#E1 = Search[b]"
  refuse: E1 is defined twice
- case: JSON, numbered by position
  plan: '{"steps": [{"tool": "Calculator", "input": "2 + 2"}, {"tool": "calculator", "input": "#E1 * 10"}]}'
  steps: [[E1, Calculator, 2 + 2], [E2, Calculator, "#E1 * 10"]]
  last_output: "40"
- case: a byte-order mark, Windows line ends and a step that comes before its input
  plan: "\ufeff#e2 = Calculator[#E1 + 1]\r\n\r\n#E1 = Calculator[1,000]\r\n"
  steps: [[E2, Calculator, "#E1 + 1"], [E1, Calculator, "1,000"]]
- case: a step with no id is not dropped
  plan: "#E1 = Search[a]\nSearch[b]"
  refuse: in the form
- case: a step with no brackets is not dropped
  plan: "#E1 = the tallest tower\n#E2 = Search[b]"
  refuse: must have the form
- case: JSON that is cut off
  plan: '{"steps": [{"tool": "Search", "input": "a"}, {"tool": "Search", "inp'
  refuse: the plan is cut off
- case: an object as the input
  plan: '{"steps": [{"tool": "LLM", "input": {"tool": "é", "sizes": [1, 2]}}]}'
  steps: [[E1, LLM, '{"tool": "é", "sizes": [1, 2]}']]
- case: a text plan whose input has a key named tool
  plan: "Plan: Ask.\n#E1 = LLM[{\"tool\": \"saw\"}]"
  steps: [[E1, LLM, '{"tool": "saw"}']]
- case: a stray bracket does not end the input
  plan: "#E1 = LLM[Is ] a bracket?] #E2 = LLM[b] (see [1])"
  steps: [[E1, LLM, "Is ] a bracket?"], [E2, LLM, b]]
- case: JSON with other keys, cut off after a whole step
  plan: '{"steps": [{"Tool": "Search", "Input": "a", "uses": []}, {"Tool": "Sea'
  refuse: the plan is cut off
