STATED = {}
