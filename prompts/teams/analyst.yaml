# Run it in the folder that holds your CSV file. The code gets the packages of the Python that runs Tercet,
# so first: pip install pandas matplotlib
agents:
  - name: Analyst
    system_message: >-
      You analyse data with Python. Reply with one fenced python block that reads the data with pandas,
      prints the figures that matter, draws the chart with matplotlib and saves it with plt.savefig("chart.png").
      If the code failed, reply with the whole corrected block.
  - name: Executor
    code_execution_config:
      work_dir: .
is_termination_msg:
  pattern: '(?ms)\Aexitcode: 0 .*^Files written: '
max_round: 8
message: Draw a chart of the CSV file in this folder.
