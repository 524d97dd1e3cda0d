subdir('support')
subdir('graph')
subdir('partition')
subdir('formats')
