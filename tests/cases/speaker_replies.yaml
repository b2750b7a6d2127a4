# What a selector model answers when it cannot be held to a schema. `speaker: null` means: ask again.
agents: [Writer, Senior Writer, Grammar Checker, 編輯]
cases:
  - {reply: "writer", speaker: Writer}
  - {reply: "Senior Writer", speaker: Senior Writer}
  - {reply: "**Grammar_Checker**.", speaker: Grammar Checker}
  - {reply: "The next speaker should be the Grammar Checker", speaker: Grammar Checker}
  - {reply: "{\"next\": \"Writer\"}", speaker: Writer}
  - {reply: "<think>Writer has finished.</think>Grammar Checker", speaker: Grammar Checker}
  - {reply: "下一位是編輯", speaker: 編輯}
  - {reply: "Writer or Grammar Checker", speaker: null}
  - {reply: "Anyone but Writer", speaker: null}
  - {reply: "", speaker: null}
  - {reply: "```json\n{\"speaker\": \"senior-writer\", \"why\": \"the Writer is done\"}\n```", speaker: Senior Writer}
  - {reply: "Not the Writer: Grammar Checker", speaker: Grammar Checker}
  - {reply: "<think>Writer", speaker: null}
  - {reply: "Typewriters", speaker: null}
