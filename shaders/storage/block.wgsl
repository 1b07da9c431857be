// Any block type, element by element, through its decoder.

fn $quad(at: u32) -> vec4f {
    let column = at % $ROW_LEN;
    return run_quad($run($row(at), column / 32, column / 16 % 2), column / 4 % 4);
}

#if LOAD
fn $access(at: u32) -> f32 { return $quad(at)[at % 4]; }
#else
fn $access(at: u32) -> vec4f { return $quad(at); }
#end
