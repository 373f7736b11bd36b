"""Option values that a script's template fills in, and that nobody would type: zeros, empty text, repeats, extremes."""
import random

from .requests import Request
from .sites import GeneratedSite, Kind
from .untidy_requests import merged

COUNTS = """--nodes=0-1; --nodes=0-3; --nodes=1-1000; --nodes=2-65535; --nodes=1-1 --use-min-nodes; --use-min-nodes;
    --ntasks-per-node=0; --ntasks-per-node=1000; --ntasks-per-node=65534; --ntasks-per-node=65536; --ntasks-per-core=0;
    --ntasks-per-core=100; --ntasks-per-socket=0; --ntasks-per-socket=1000; --mincpus=0; --mincpus=1; --mincpus=65535;
    --cpus-per-task=1; --sockets-per-node=*; --sockets-per-node=1-2; --cores-per-socket=*; --cores-per-socket=1;
    --threads-per-core=0; --threads-per-core=*; --extra-node-info=*:*:1; --extra-node-info=1:*; --extra-node-info=*;
    --distribution=plane=1; --distribution=plane=1000; --distribution=*:*; --switches=0; --array=0-0; --array=1-2%0"""
MEMORY = """--mem=0G; --mem=1; --mem=1K; --mem=2048k; --mem=1000T; --mem-per-cpu=0; --mem-per-cpu=1; --mem-per-cpu=1K;
    --mem-per-gpu=0; --mem-per-gpu=1; --tmp=0"""
GRES = """--gres=gpu:0; --gres=gpu; --gres=none; --gres=; --gres=gpu:1,; --gres=GPU:1; --gres=gres:gpu:1;
    --gres=gpu:{model}; --gres=gpu:{model}:0; --gres=gpu:1,gpu:2; --gres=gpu:2,gpu:1; --gres=gpu:1,gpu:0;
    --gres=gpu:1,gpu:{model}:2; --gres=gpu:{model}:1,gpu:2; --gres=gpu:1k; --gpus=0; --gpus={model}; --gpus=1,2;
    --gpus-per-node=0; --gpus-per-task=0; --gpus-per-socket=0 --sockets-per-node=1; --gres=gpu:0 --gpus=2;
    --gres=gpu:1 --gpus=2; --gres=gpu:2 --gpus-per-node=1; --gres=gpu:1 --gpus-per-node=2; --gpus=0 --gres=gpu:1;
    --gres=gpu:2 --gpus-per-task=1; --gpus=2 --gpus-per-task=1; --gres=gpu:0 --cpus-per-gpu=4; --cpus-per-gpu=4;
    --gres=gpu:1 --cpus-per-gpu=0; --gres=gpu:1 --mem-per-gpu=0; --gres=gpu:0 --mem-per-gpu=1000; --ntasks-per-gpu=1;
    --gres=gpu:1 --ntasks-per-gpu=0; --gres=gpu:0 --gres-flags=enforce-binding; --gres-flags=enforce-binding"""
TIMES = """--time=0; --time=UNLIMITED; --time=0:01; --time=10:01; --time=400-0; --time-min=0; --time-min=UNLIMITED;
    --time=10 --time-min=11; --time=0 --time-min=5"""
NAMES = """--partition={partition},{partition}; --partition={partition},; --partition=,{partition}; --partition=;
    --qos=; --qos=Q2; --account=; --account=TWO; --reservation=; --licenses=; --licenses=tool; --licenses=tool:0;
    --licenses=tool:2,tool:3; --licenses=tool*2; --nodelist=; --nodelist={node},{node}; --nodelist={node},; --exclude=;
    --exclude={node},{node}; --exclude={others}; --constraint=; --constraint={feature}&{feature};
    --constraint={feature},{feature}; --constraint=({feature}); --constraint=[{feature}]; --constraint={feature}*0;
    --constraint={feature}*1; --constraint={feature}|; --prefer=; --prefer= --constraint={feature}"""


def with_odd_values(request: Request, site: GeneratedSite, draw: random.Random) -> Request:
    """One or two of them, in the request's last component."""
    partition = (request.value("partition") or "p1").split(",")[0]
    kind: Kind = draw.choice(site.partitions[partition])
    names = {"partition": partition, "model": kind.gpu_type, "node": kind.nodes[0], "feature": f"f{kind.name}",
             "others": ",".join(kind.nodes[1:])}
    start = max((index + 1 for index, option in enumerate(request.options) if option == ":"), default=0)
    options = list(request.options[start:])
    for group in draw.choices([COUNTS, MEMORY, GRES, TIMES, NAMES], [4, 1, 4 if kind.gpus else 1, 1, 3],
                              k=draw.choice([1, 1, 2])):
        options = merged(options, draw.choice(group.split(";")).format(**names).split())
    return Request(request.user, (*request.options[:start], *options))
