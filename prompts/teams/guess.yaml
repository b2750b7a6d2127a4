# The Keeper opens, and the game ends when the Guesser says the number. "16" is not the word "6".
agents:
  - name: Keeper
    system_message: >-
      Your secret number is 6. Never say it. Answer each guess with only "Too high." or "Too low."
    is_termination_msg: "6"
  - name: Guesser
    system_message: >-
      You are guessing a whole number from 1 to 20. Use the hints, and never repeat a guess.
      Reply with one number and nothing else.
sender: Keeper
max_turns: 10
message: I am thinking of a whole number from 1 to 20. What is your first guess?
