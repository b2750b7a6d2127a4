# Run it in the folder that holds your CSV files. The code gets the packages of the Python that runs Tercet,
# so first: pip install pandas matplotlib
agents:
  - name: Analyst
    system_message: >-
      You analyse data with Python. Reply with one fenced python block that reads the data with pandas,
      prints the figures that matter, draws a chart with matplotlib and saves it with plt.savefig("chart.png").
      The Executor runs it. If the code failed, reply with the whole corrected block.
      Once it has worked, state your findings in plain sentences, with the figures that it printed and no code.
  - name: Executor
    code_execution_config:
      work_dir: .
    is_termination_msg:  # the Analyst replies with no code
      pattern: '(?ms)\A(?!.*^ *(?:```(?:py|sh|bash)|import \w|from \S+ import ))'
max_round: 11
message: Analyse the CSV files in this folder, draw a chart, and say what you found.
