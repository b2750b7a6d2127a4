go_on: Please go on.
nothing: (nothing)
results_read: I have read the results.
too_many_calls: one reply may make {limit} calls, so this one was not run. Make it again.
too_many_rounds: you have used tools {limit} times in this turn, so this call was not run. Reply with what you have.
going_round: |
  You are going round in circles: your last calls gave the same results or errors as earlier ones. Do something different, or reply with what you have. One more repetition ends your turn.
write_note: |
  Your history is about to be cleared, because it fills your window. You will keep only the task and a note that you write now. Call no tool. Write down what you were asked, what you have done and found, with exact names, paths and numbers, what did not work, and what is left to do.
note: |
  Your history was cleared to make room. This is the note that you wrote for yourself. Go on from it, and do not redo what is done.

  {note}
last_message: |
  The last message to you was:
  {text}
