from trio_env._util.processes import inherited_by_workers as inherited_by_workers
from trio_env._util.processes import usable_cores as usable_cores
