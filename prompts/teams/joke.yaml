# One agent, one reply.
agents:
  - name: Comedian
    system_message: You tell short, friendly jokes.
max_round: 1
message: Tell me a joke about programmers.
