gui: Give it a graphical interface, with tkinter or pygame if it is in Python.
briefing: |
  The task is: {task}
  {concluded}
conclude: |
  When the matter is settled, end with a line that starts with <INFO> and states the conclusion.
improve: |
  Rewrite this software task so that it is clear and complete, in under 200 words. Keep every requirement and example, and add no feature. Reply with the rewritten task alone.

  {task}
research: |
  What background does a programmer need for this task? {task}
background: |
  Background: {text}
reflect: |
  This discussion ended without a conclusion:

  {discussion}

  State what it decided, as one line that starts with <INFO>.
question: |
  Task:
  {task}

  The code:
  {codes}

  Your review said:
  {comments}

  The programmer asks:
  {question}

  Answer in a few sentences.
answered: |
  {comments}

  You asked: {question}
  The reviewer answered: {answer}
  Make the change now.
subprocess: |
  To test the program as a whole, run `{command}` with subprocess instead of importing it.
sample: |
  The program needs arguments or input. Before the code block, give one valid use: a line "RUN: {command} ARGUMENTS", and a line "INPUT: text" for each line that the user would type.
dispute: |
  You may not change {tests}. If that test is wrong and the code is right, reply only with "<INFO> Disputed" and your reason.
fresh_tests: |
  It must pass these tests:
  {tests}
