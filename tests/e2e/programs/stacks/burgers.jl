# A solver whose time step is too long, so that it soon computes with NaNs. It runs for ARGS[1] s.
function advance!(next, now, dt)
    @inbounds for i in 2:length(now)-1
        next[i] = now[i] + dt * (now[i+1] - 2now[i] + now[i-1] - now[i] * now[i+1]) # advance
    end
end

function solve(seconds)
    a, b, start = rand(4000), rand(4000), time()
    while time() - start < seconds
        for _ in 1:200
            advance!(b, a, 0.9); advance!(a, b, 0.9) # solve
        end
    end
end

solve(parse(Float64, ARGS[1]))
