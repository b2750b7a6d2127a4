carry_on: |
  Your reply was cut off. Continue from the exact character where it stopped. Repeat nothing and add no preface.
again: |
  That reply cannot be used: {reason}
  Answer again, in full.
tools: |
  You can use these tools:
  {tools}
  To use one, reply with nothing but JSON: {{"tool": "its name", "arguments": {{...}}}}. Otherwise reply in plain text.
tool_result: |
  The tool returned: {result}
broken_call: |
  The call was not run, because its arguments are not a valid JSON object: {text}
  Make the call again with valid JSON.
bad_call: |
  The call was not run, because the server could not read it: {error}
  Make the call again, with one of your tools and valid JSON.
empty: |
  Your reply was empty. Give your answer now.
image_left_out: |
  [An image is attached here, which this model cannot see.]
not_text: |
  [A part that is not text is left out: {kind}.]
probe_schema: |
  Which colour is the sky: red or blue?
probe_tool: |
  What is the weather in Ghent now? Use the tool.
