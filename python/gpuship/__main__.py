import os
import subprocess
import sys

from gpuship import executable

# On Windows, execv returns to the shell at once and loses the exit code.
if sys.platform == "win32":
    sys.exit(subprocess.call([executable(), *sys.argv[1:]]))
os.execv(executable(), ["gpuship", *sys.argv[1:]])
