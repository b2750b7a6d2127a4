# The Critic is a team of its own. The Writer sees only what its last member, the Editor, concludes.
agents:
  - name: Writer
    system_message: You write short, clear texts. Given advice, you write an improved version.
  - name: Critic
    team:
      agents:
        - name: Reader
          system_message: Ask one question that the Writer's text leaves open.
        - name: Stylist
          system_message: Suggest one way to make the Writer's text clearer.
        - name: Editor
          system_message: >-
            Ask the Writer for the changes that would most improve the text, in one or two sentences.
            Begin with "Please rewrite the text".
      speaker_selection_method: round_robin
      max_round: 3
max_round: 3
message: Write a short announcement for our customers. The bakery will be closed on Monday for repairs.
