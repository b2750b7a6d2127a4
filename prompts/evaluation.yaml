complete: |
  Complete this Python function.

  ```python
  {prompt}
  ```
code: |
  {task}

  Reply with the code in a fenced code block.
repair: |
  {files}

  {task}

  Reply with each file that you change: its name, then the whole file in a fenced code block.
number: |
  {evidence}

  {question}
  Work it out step by step, and end with the final number.
summary: |
  {evidence}

  {question}
