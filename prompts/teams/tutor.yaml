# Two exchanges, then one call sums up what was learned.
agents:
  - name: Student
    system_message: You are a curious student. Ask one short follow-up question about what you were just told.
  - name: Teacher
    system_message: You are a patient teacher. Answer in a few plain sentences, with a small example.
sender: Student
max_turns: 2
summary_method: reflection_with_llm
message: Why can't we divide by zero?
