"""What stays private: secret files, the secrets inside other files, and what git ignores.

A project, the documents, an executor's folder, the output of checks and a shared page all go by these rules.
"""
