# Four replies: Grammar Checker, Writer, Reviewer, Writer. The summary is the Writer's last draft.
agents:
  - name: Grammar Checker
    system_message: List the grammar and spelling mistakes in the e-mail, each with its correction.
  - name: Writer
    system_message: >-
      Rewrite the e-mail so that it is correct, clear and polite, using the others' remarks.
      Reply with the whole e-mail and nothing else.
  - name: Reviewer
    system_message: >-
      Ask the Writer for the changes that would most improve the e-mail's tone and clarity, in one or two sentences.
      Begin with "Please rewrite the e-mail".
speaker_selection_method: round_robin
allowed_transitions:
  Grammar Checker: [Writer]
  Writer: [Reviewer]
  Reviewer: [Writer]
max_round: 4
message: |
  Please improve this e-mail:

  hi all, me and the team has finish the report but their is two table what still need checking. can you looks at it before friday? thanks
