# The Critic is a team of its own. The Writer sees only what its last member, the Editor, concludes.
agents:
  - name: Writer
    system_message: >-
      Write the text that the user asks for. When the Critic has spoken, write it again with the changes made.
      Reply with the text and nothing else.
  - name: Critic
    system_message: It tells the Writer what to change in the draft.
    team:
      agents:
        - name: Reader
          system_message: Say in one sentence what a reader would still want to know after the Writer's draft.
        - name: Stylist
          system_message: Say in one sentence which words of the Writer's draft could be plainer or shorter.
        - name: Editor
          system_message: >-
            From the others' remarks, ask the Writer for the two changes that matter most, in two sentences.
            Begin with "Please rewrite it".
      speaker_selection_method: round_robin
      max_round: 3
max_round: 3
message: Write a three-sentence notice that the town library is closed on Monday for repairs.
